; pack.py defines VERSION, APP (the built folder), ICON, LICENCE, COMPRESSOR and OUTPUT.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor ${COMPRESSOR}

!include MUI2.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\etstudio"
!define PROG_ID "etstudio.Profile"
!define WINDOW "$INSTDIR\etstudio-window.exe"
; This folder is on every user's PATH, so the PATH itself is never rewritten.
!define ON_PATH "$LOCALAPPDATA\Microsoft\WindowsApps"
!define LAUNCHER "${ON_PATH}\etstudio.cmd"
!define SHCNE_ASSOCCHANGED 0x08000000

Name "etstudio"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\etstudio"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_LICENSE "${LICENCE}"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Associate EXTENSION
  WriteRegStr HKCU "Software\Classes\${EXTENSION}" "" "${PROG_ID}"
  WriteRegStr HKCU "Software\Classes\${EXTENSION}\OpenWithProgids" "${PROG_ID}" ""
!macroend

; Another program may have taken the extension since.
!macro Dissociate EXTENSION
  ReadRegStr $0 HKCU "Software\Classes\${EXTENSION}" ""
  ${If} $0 == "${PROG_ID}"
    DeleteRegValue HKCU "Software\Classes\${EXTENSION}" ""
  ${EndIf}
  DeleteRegValue HKCU "Software\Classes\${EXTENSION}\OpenWithProgids" "${PROG_ID}"
!macroend

!macro ForEachExtension ACTION
  !insertmacro ${ACTION} ".etrecord"
  !insertmacro ${ACTION} ".etprofile"
  !insertmacro ${ACTION} ".etdp"
  !insertmacro ${ACTION} ".etdump"
  !insertmacro ${ACTION} ".pte"
  System::Call "shell32::SHChangeNotify(i ${SHCNE_ASSOCCHANGED}, i 0, p 0, p 0)"
!macroend

; A running program cannot be opened for writing. Its files could be removed only in part.
!macro RefuseWhileRunning PROGRAM
  ${If} ${FileExists} "${PROGRAM}"
    ${Do}
      ClearErrors
      FileOpen $0 "${PROGRAM}" a
      ${IfNot} ${Errors}
        FileClose $0
        ${Break}
      ${EndIf}
      ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "etstudio is running. Close it, then retry." /SD IDCANCEL IDCANCEL`
        SetErrorLevel 2
        Abort
      ${EndIf}
    ${Loop}
  ${EndIf}
!macroend

Section
  !insertmacro RefuseWhileRunning "${WINDOW}"
  !insertmacro RefuseWhileRunning "$INSTDIR\etstudio.exe"
  RMDir /r "$INSTDIR\_internal" ; An earlier release's libraries must not mix with these.
  SetOutPath "$INSTDIR"
  File /r "${APP}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\etstudio.lnk" "${WINDOW}" "--desktop"

  ; A batch file is not Unicode, so it names the folder by its variable.
  CreateDirectory "${ON_PATH}"
  FileOpen $0 "${LAUNCHER}" w
  FileWrite $0 '@"%LOCALAPPDATA%\Programs\etstudio\etstudio.exe" %*$\r$\n'
  FileClose $0

  WriteRegStr HKCU "Software\Classes\${PROG_ID}" "" "ExecuTorch file"
  WriteRegStr HKCU "Software\Classes\${PROG_ID}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "Software\Classes\${PROG_ID}\shell\open\command" "" '"${WINDOW}" --desktop "%1"'
  !insertmacro ForEachExtension Associate

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "etstudio"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section Uninstall
  !insertmacro RefuseWhileRunning "${WINDOW}"
  !insertmacro RefuseWhileRunning "$INSTDIR\etstudio.exe"
  DeleteRegKey HKCU "Software\Classes\${PROG_ID}"
  !insertmacro ForEachExtension Dissociate
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  Delete "$SMPROGRAMS\etstudio.lnk"
  Delete "${LAUNCHER}"
  RMDir /r "$INSTDIR\_internal"
  Delete "$INSTDIR\etstudio.exe"
  Delete "${WINDOW}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
SectionEnd
