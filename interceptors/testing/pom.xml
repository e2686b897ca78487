<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.deadlinebudget</groupId>
    <artifactId>deadline-budget-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>deadline-budget-testing</artifactId>
  <name>Deadline Budget: testing</name>
  <description>In-process chains in virtual time, for JUnit Jupiter.</description>

  <properties>
    <module.name>io.deadlinebudget.testing</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.deadlinebudget</groupId>
      <artifactId>deadline-budget-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.deadlinebudget</groupId>
      <artifactId>deadline-budget-virtual-time</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-inprocess</artifactId>
    </dependency>
    <!-- Not passed on: a program may draw waterfalls without JUnit. -->
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <scope>provided</scope>
    </dependency>
    <!-- Not passed on either: they are used only where a test has them already. -->
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-kotlin-stub</artifactId>
      <version>1.5.0</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.jetbrains.kotlinx</groupId>
      <artifactId>kotlinx-coroutines-core-jvm</artifactId>
      <version>1.11.0</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-stub</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.deadlinebudget</groupId>
      <artifactId>deadline-budget-core</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
