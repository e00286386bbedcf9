# `npm run dist` builds for the system that it runs on. See docs/install.md.
appId: org.intraweight.workbench
artifactName: ${name}-${version}-${os}-${arch}.${ext}
icon: resources/icon.png
files: [bin, out, resources, LICENSE]
publish: null

# The host runs on stock Node, which can't read an archive. So nothing is packed, native libraries included.
asar: false
# Electron loads none of the native modules.
npmRebuild: false
afterPack: scripts/after-pack.js

electronFuses:
  runAsNode: false
  enableNodeOptionsEnvironmentVariable: false
  grantFileProtocolExtraPrivileges: false
  # The smoke test drives the very app that is released, and Playwright attaches through the inspector.
  enableNodeCliInspectArguments: true
  # The one cookie dies with its host, and isn't worth a prompt from the keychain.
  enableCookieEncryption: false

fileAssociations:
  - ext: safetensors
    name: Intraweight.Safetensors
    description: Model weights or a patch
    mimeType: application/x-safetensors
    role: Viewer
    rank: Alternate

linux:
  target: AppImage
  category: Science
  maintainer: The Intraweight authors
  syncDesktopName: true
  # Windows and macOS go by the last ending alone, where these would claim every .py and .json file.
  fileAssociations:
    - { ext: patch.py, description: Intraweight patch script, mimeType: text/x-intraweight-patch }
    - { ext: task.json, description: Intraweight task, mimeType: application/x-intraweight-task }

mac:
  # ONNX Runtime has no build for Intel Macs.
  target: { target: dmg, arch: arm64 }
  # Electron would start on 13, but ONNX Runtime is built for 14.
  minimumSystemVersion: '14.0'
  category: public.app-category.developer-tools
  # Ad hoc, since Apple silicon runs nothing unsigned.
  identity: '-'

win:
  target: nsis

nsis:
  oneClick: false
  # electron-builder documents file types only for an install for all users.
  perMachine: true
