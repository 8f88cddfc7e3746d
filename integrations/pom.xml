<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.weft</groupId>
    <artifactId>weft-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>weft-integrations</artifactId>
  <name>Weft integrations</name>
  <description>Libraries that each join Weft to one framework, which the program provides.</description>
  <packaging>pom</packaging>

  <modules>
    <module>weft-micrometer</module>
  </modules>

  <properties>
    <!-- The frameworks are not modules, so these libraries have one package and no module-info. -->
    <javadoc.selection>${weft.module}</javadoc.selection>
    <javadoc.path>--class-path</javadoc.path>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.weft</groupId>
      <artifactId>weft-engine</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.weft</groupId>
      <artifactId>weft-test-support</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <configuration>
            <archive>
              <manifestEntries>
                <Automatic-Module-Name>${weft.module}</Automatic-Module-Name>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <profile>
      <!-- These download several hundred megabytes, which scripts/test does without. -->
      <id>frameworks</id>
      <activation>
        <property>
          <name>!weft.noFrameworks</name>
        </property>
      </activation>
      <modules>
        <module>weft-spark</module>
        <module>weft-djl</module>
      </modules>
    </profile>
  </profiles>
</project>
