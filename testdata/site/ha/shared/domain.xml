<configuration>
  <property name="site.domain" value="prod.example"/>
</configuration>
