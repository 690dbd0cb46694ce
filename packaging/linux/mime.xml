<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-executorch-record">
    <comment>ExecuTorch record</comment>
    <icon name="etstudio"/>
    <glob pattern="*.etrecord"/>
    <magic priority="70">
      <match type="string" offset="0" value="PK\003\004">
        <match type="string" offset="30" value="ETRECORD_V0"/>
      </match>
    </magic>
  </mime-type>
  <mime-type type="application/x-executorch-dump">
    <comment>ExecuTorch trace</comment>
    <icon name="etstudio"/>
    <glob pattern="*.etdp"/>
    <glob pattern="*.etdump"/>
    <magic priority="60">
      <match type="string" offset="8" value="ED00"/>
      <match type="string" offset="4" value="ED00"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-executorch-program">
    <comment>ExecuTorch program</comment>
    <icon name="etstudio"/>
    <glob pattern="*.pte"/>
    <magic priority="60">
      <match type="string" offset="4" value="ET12"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-etstudio-profile">
    <comment>etstudio profile</comment>
    <icon name="etstudio"/>
    <glob pattern="*.etprofile"/>
    <magic priority="70">
      <match type="string" offset="0" value="PK\003\004">
        <match type="string" offset="30" value="etprofile.json"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
