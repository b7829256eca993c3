<?xml version="1.0"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <xi:include href="shared/domain.xml"/>
  <xi:include href="local-overrides.xml">
    <xi:fallback>
      <property name="hadoop.rpc.protection" value="privacy, integrity"/>
    </xi:fallback>
  </xi:include>
  <property>
    <name>fs.defaultFS</name>
    <value>hdfs://prod</value>
    <final>true</final>
  </property>
</configuration>
