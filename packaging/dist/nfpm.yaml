# The deb and rpm recipe. build.sh runs it inside a platform's unpacked archive.
name: ctxd
version: ${VERSION}
arch: ${ARCH}
section: utils
priority: optional
maintainer: The ctxd authors
license: MIT
description: |-
  Context-window sidecar for LLM agents
  ctxd tells prompts, editors and scripts how large an agent's context window
  is, how much of it is used, and whether it is time to compress.
umask: 0o022
contents:
  - { src: ctxd, dst: /usr/bin/ctxd }
  - { src: ctxline, dst: /usr/bin/ctxline }
  - { src: systemd/*, dst: /usr/lib/systemd/user/ }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: completions/ctxd.bash, dst: /usr/share/bash-completion/completions/ctxd }
  - { src: completions/ctxd.fish, dst: /usr/share/fish/vendor_completions.d/ctxd.fish }
  - { src: completions/_ctxd, dst: /usr/share/zsh/vendor-completions/_ctxd, packager: deb }
  - { src: completions/_ctxd, dst: /usr/share/zsh/site-functions/_ctxd, packager: rpm }
  - { src: README.md, dst: /usr/share/doc/ctxd/README.md }
  - { src: LICENSE, dst: /usr/share/doc/ctxd/copyright, packager: deb }
  - { src: LICENSE, dst: /usr/share/licenses/ctxd/LICENSE, packager: rpm }
