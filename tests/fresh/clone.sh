#!/bin/bash
# On a new system: the README's first commands, and then the demo without the clone. Leaves two
# packages with different libraries in /srv.
set -euxo pipefail
# Never on a system that matters: only run.sh puts us there.
[[ $0 == /trial/* ]]
apt-get install -qq --no-install-recommends git make >/dev/null

# The server's user can read none of it.
umask 077
git clone -q file:///srv/pg_lockscope.git /root/clone
cd /root/clone
make demo >/srv/demo.log
grep -m 1 _bt_doinsert /srv/demo.log
make demo WORKLOAD=hot_sequence >/srv/demo.log
grep -m 1 nextval /srv/demo.log
make -s install

make deb DEB_VERSION=1 DEB_DIRECTORY=/srv >/dev/null
rm build/libpg_lockscope.so
make deb DEB_VERSION=2 DEB_DIRECTORY=/srv CFLAGS=-O1
cp docs/install.md /srv/
cd / && rm -rf /root/clone

pg_lockscope demo >/srv/demo.log
grep -m 1 _bt_doinsert /srv/demo.log
[[ $(ls /var/tmp) == pg_lockscope-servers && ! $(ls /tmp) ]]
