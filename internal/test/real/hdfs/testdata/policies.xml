<configuration>
  <layoutversion>1</layoutversion>
  <schemas>
    <schema id="small"><codec>rs</codec><k>2</k><m>1</m></schema>
  </schemas>
  <policies>
    <policy><schema>small</schema><cellsize>65536</cellsize></policy>
  </policies>
</configuration>
