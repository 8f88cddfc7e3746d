<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <!-- Each of these has a row in dist/licenses/README.md. -->
  <id>junit</id>
  <formats>
    <format>dir</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <dependencySets>
    <dependencySet>
      <scope>test</scope>
      <useProjectArtifact>false</useProjectArtifact>
      <includes>
        <include>org.junit.jupiter:*</include>
        <include>org.junit.platform:*</include>
        <include>org.opentest4j:opentest4j</include>
        <include>org.apiguardian:apiguardian-api</include>
        <include>org.assertj:assertj-core</include>
      </includes>
    </dependencySet>
  </dependencySets>
</assembly>
