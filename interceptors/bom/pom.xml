<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent: an importer would get its versions of gRPC, JUnit and the rest. -->
  <groupId>io.deadlinebudget</groupId>
  <artifactId>deadline-budget-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <name>Deadline Budget: bom</name>
  <description>Matching versions of every module.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-check</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-http</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-jdbc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-kotlin</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-opentelemetry</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-spring-boot</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-testing</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.deadlinebudget</groupId>
        <artifactId>deadline-budget-virtual-time</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <!-- Lets "mvn spotless:apply" pass through this module. -->
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
