<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- One ResourceManager, in Zürich. -->
  <property>
    <name>yarn.resourcemanager.hostname</name>
    <value>master.example</value>
  </property>
  <property>
    <name>yarn.resourcemanager.scheduler.address</name>
    <value>${yarn.resourcemanager.hostname}:18030</value>
    <description>Moved, as 8030 was taken.</description>
  </property>
  <property>
    <name>site.owner</name>
    <value>Équipe données &amp; calcul</value>
  </property>
</configuration>
