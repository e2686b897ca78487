<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.deadlinebudget</groupId>
    <artifactId>deadline-budget-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>deadline-budget-opentelemetry</artifactId>
  <name>Deadline Budget: opentelemetry</name>
  <description>Metrics and span attributes through OpenTelemetry.</description>

  <properties>
    <module.name>io.deadlinebudget.opentelemetry</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.deadlinebudget</groupId>
      <artifactId>deadline-budget-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
