<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.deadlinebudget</groupId>
    <artifactId>deadline-budget-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>deadline-budget-bom</artifactId>
  <name>Deadline Budget: bom</name>
  <description>Matching versions of every module.</description>

  <properties>
    <module.name>io.deadlinebudget.bom</module.name>
  </properties>

</project>
