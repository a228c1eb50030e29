#!/usr/bin/env bash
# Builds a release: an archive for each platform, deb and rpm packages for the
# Linux ones, the VS Code extension, and checksums.
#
# Usage: build.sh [OS/ARCH...]     default: Linux and macOS, amd64 and arm64
#   DIST      where the files go; default: dist in the checkout
#   VERSION   default: the version that the Go tool gives this commit
#   TRIMPATH  false keeps build paths, and so reuses an ordinary build's cache
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
(($#)) || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out" "$work/common"
cd "$root"
umask 022
export CGO_ENABLED=0

build() { go build -trimpath="${TRIMPATH:-true}" "$@"; }

vcs=false
git rev-parse HEAD >/dev/null 2>&1 && vcs=auto
build -buildvcs=$vcs -tags manual -o "$work/manual" ./cmd/ctxd
"$work/manual" "$work/common"
cp packaging/dist/ctxline.1 "$work/common/man"
gzip -9n "$work"/common/man/*.1
cp README.md LICENSE "$work/common"
chmod -R u=rwX,go=rX "$work/common"

: "${VERSION:=$(go version -m "$work/manual" | awk '$1 == "mod" { print $3 }')}"
[[ $VERSION == "(devel)" ]] && VERSION=v0.0.0 # not built from a git checkout
export VERSION=${VERSION#v}

nfpm=$(command -v nfpm) || {
	GOBIN=$work go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
	nfpm=$work/nfpm
}

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=ctxd_${VERSION}_${os}_$arch
	echo "building $name" >&2
	cp -R "$work/common" "$work/$name"
	GOOS=$os GOARCH=$arch build -ldflags "-s -w -X main.version=v$VERSION" -o "$work/$name/" ./cmd/...
	if [[ $os == linux ]]; then
		cp -R packaging/systemd "$work/$name"
		for format in deb rpm; do
			(cd "$work/$name" && ARCH=$arch "$nfpm" package -f "$root/packaging/dist/nfpm.yaml" -p $format -t "$work/out" >/dev/null)
		done
	else
		cp -R packaging/launchd "$work/$name"
	fi
	tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$work/out/$name.tar.gz" "$name"
done

go run -trimpath="${TRIMPATH:-true}" ./internal/vsix >"$work/out/ctxd.vsix"
(cd "$work/out" && shasum -a 256 -- * >"$work/checksums.txt")
mv "$work"/out/* "$work/checksums.txt" "$dist"
cat "$dist/checksums.txt"
