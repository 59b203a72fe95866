import { expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

/** Scripts stand in for SELinux's programs. Each keeps its listing, in the real one's format, in a file. */
const SET_UP = String.raw`
  program() { rm -f "/usr/sbin/$1"; printf '#!/bin/sh\ncd /run\n%s\n' "$2" > "/usr/sbin/$1"; chmod +x "/usr/sbin/$1"; }
  mkdir -p /etc/selinux states; printf '# SELINUX= can be\nSELINUX=permissive\nSELINUXTYPE=targeted\n' > /etc/selinux/config
  echo one > states/mine.cil; cd /run; echo Permissive > mode; echo '100 base pp' > modules
  printf 'SELinux boolean   State  Default Description\n\nhttpd_use_nfs    (off  ,  off)  Allow httpd to use nfs\n' > boolean
  printf 'SELinux fcontext   type   Context\n\n/srv(/.*)?   all files   system_u:object_r:var_t:s0 \n/proc   directory   <<None>>\n' > fcontext
  printf 'SELinux Port Type   Proto   Port Number\n\nhttp_port_t   tcp   80, 8008, 9000-9002\n' > port
  program getenforce 'cat mode'
  program setenforce 'echo $1 > mode'
  program setsebool 'case $1 in -P) sed -i "s/(.*)/(on   ,   on)/" boolean ;; *) sed -i "s/(off /(on  /" boolean ;; esac'
  program restorecon 'test -e labelled || echo "Would relabel /var from a_u:object_r:a_t:s0 to a_u:object_r:b_t:s0"; test $2 = -n || touch labelled'
  program semodule 'name=$(basename "$(echo $1 | cut -d= -f2)" .cil); case $1 in -lfull) cat modules ;;
    --install*) sed -i "/ $name /d" modules; echo "400 $name cil" >> modules ;;
    --disable*) sed -i "/ $name /s/$/ disabled/" modules ;; --remove*) sed -i "/ $name /d" modules ;; esac'
  program semanage 'echo "$*" >> calls; case "$1 $2" in *-l) cat $1 ;;
    "fcontext --delete") sed -i "\$d" fcontext ;; fcontext*) echo "$7   all files   system_u:object_r:$6:s0 " >> fcontext ;;
    "port --delete") sed -i "/ $5$/d" port ;; port*) echo "$6   $4   $7" >> port ;; esac'`;

const machine = useThrowawayRoot({ tools: [], setUp: SET_UP });

it("sets the mode, and claims no protection before the reboot that brings it", async () => {
  expect((await machine.converge("selinux.mode", { name: "enforcing" })).changes).toEqual({
    old: "Permissive",
    new: "Enforcing",
  });
  expect(await machine.shell("cat /etc/selinux/config")).toBe(
    "# SELINUX= can be\nSELINUX=enforcing\nSELINUXTYPE=targeted\n",
  );
  await machine.converge("selinux.mode", { name: "disabled" });
  await machine.shell("echo Disabled > /run/mode");
  expect(await machine.state("selinux.mode", { name: "enforcing" })).toMatchObject({
    result: false,
    comment: "SELinux is Disabled, and will be Enforcing after a reboot",
  });
});

it("sets a boolean, and then its default", async () => {
  await machine.converge("selinux.boolean", { name: "httpd_use_nfs", value: true });
  const { changes } = await machine.converge("selinux.boolean", {
    name: "httpd_use_nfs",
    value: "on",
    persist: true,
  });
  expect(changes.Default).toEqual({ old: "off", new: "on" });
  expect((await machine.state("selinux.boolean", { name: "nope", value: 1 })).result).toBe(false);
});

it("installs a module again only when its file changes", async () => {
  const module = { name: "mine", install: true, source: "salt://mine.cil" };
  await machine.converge("selinux.module", module);
  await machine.shell("echo two > states/mine.cil");
  await machine.converge("selinux.module_install", { name: "salt://mine.cil" });
  await machine.converge("selinux.module", { ...module, module_state: "Disabled" });
  await machine.converge("selinux.module_remove", { name: "mine" });
});

it("adds, modifies and deletes labels", async () => {
  await machine.converge("selinux.fcontext_policy_present", { name: "/srv(/.*)?", sel_type: "web_t" });
  await machine.converge("selinux.fcontext_policy_present", { name: "/app", sel_type: "web_t" });
  await machine.converge("selinux.fcontext_policy_absent", { name: "/app" });
  await machine.converge("selinux.port_policy_present", { name: "tcp/800", sel_type: "http_port_t" });
  await machine.converge("selinux.port_policy_absent", { name: "the port", protocol: "tcp", port: 800 });
  expect((await machine.shell("grep -v ' -l$' /run/calls")).trim().split("\n")).toEqual([
    "fcontext --modify --ftype a --type web_t /srv(/.*)?",
    "fcontext --add --ftype a --type web_t /app",
    "fcontext --delete --ftype a /app",
    "port --add --proto tcp --type http_port_t 800",
    "port --delete --proto tcp 800",
  ]);
  expect((await machine.converge("selinux.fcontext_policy_applied", { name: "/var" })).changes).toEqual({
    "/var": { old: { sel_type: "a_t" }, new: { sel_type: "b_t" } },
  });
});
