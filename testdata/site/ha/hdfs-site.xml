<?xml version="1.0"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://ignored.example</value></property>
  <property><name>dfs.nameservices</name><value>prod,archive</value></property>
  <property><name>dfs.ha.namenodes.prod</name><value>nn1, nn2</value></property>
  <property><name>dfs.namenode.rpc-address.prod.nn1</name><value>nn1.${site.domain}:8020</value></property>
  <property><name>dfs.namenode.rpc-address.prod.nn2</name><value>nn2.${site.domain}:9820</value></property>
  <property><name>dfs.namenode.rpc-address.archive</name><value>cold.${site.domain}</value></property>
</configuration>
