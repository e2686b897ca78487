<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.deadlinebudget</groupId>
    <artifactId>deadline-budget-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../pom.xml</relativePath>
  </parent>

  <artifactId>deadline-budget-load-tests</artifactId>
  <name>Deadline Budget: load-tests</name>
  <description>Load scenarios and benchmarks, beside the peers.</description>

  <properties>
    <module.name>io.deadlinebudget.load</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.deadlinebudget</groupId>
      <artifactId>deadline-budget-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
