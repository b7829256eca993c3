<?xml version="1.0"?>
<configuration>
  <property>
    <name>yarn.resourcemanager.ha.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.resourcemanager.ha.rm-ids</name>
    <value>
      rm1,
      rm2
    </value>
  </property>
  <property>
    <name>yarn.resourcemanager.address</name>
    <value>ignored.example:8032</value>
  </property>
  <property>
    <name>yarn.resourcemanager.hostname.rm1</name>
    <value> rm1.${site.domain} </value>
  </property>
  <property>
    <name>yarn.resourcemanager.hostname.rm2</name>
    <value>rm2.${site.domain}</value>
  </property>
  <property>
    <name>yarn.resourcemanager.scheduler.address.rm2</name>
    <value><![CDATA[scheduler.prod.example]]>:<!-- was 8030 -->18030</value>
  </property>
</configuration>
