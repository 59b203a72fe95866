/** A small site: a top file, an include, an imported map, and files that are plain or made of pillar and grains. */

const ROLES = ["web", "db", "cache", "worker"];
const PLAIN = ["limits", "logrotate", "resolv", "sshd"];
const USERS = ["ann", "ben", "cleo", "dev", "eve"];

const plainText = (name: string): string => `${name} = on\n`.repeat(100);

const managed = (name: string, source: string, isTemplate: boolean): string => `
{{ root }}/${name}:
  file.managed:
    - source: salt://${source}
    - mode: "0644"
    - makedirs: True
${isTemplate ? "    - template: jinja\n" : ""}`;

/** Each minion writes under a folder of its own in `hosts`. The templates read `pillarTree`. */
export function highstateTree(hosts: string): Record<string, string> {
  const head = '{% from "map.jinja" import root %}';
  const tree: Record<string, string> = {
    "top.sls": `base:
  '*': [common, users]
${ROLES.map((role) => `  'role:${role}': [{match: grain}, ${role}]\n`).join("")}`,
    "map.jinja": `{% set root = "${hosts}/" ~ grains['id'] %}`,
    "common/init.sls": `${head}
include: [.tuning]
${PLAIN.map((name) => managed(name, `common/${name}.conf`, false)).join("")}
${managed("motd", "common/motd.jinja", true)}`,
    "common/tuning.sls": head + managed("sysctl", "common/sysctl.jinja", true),
    "common/motd.jinja": "{{ pillar['host'] }} is a {{ grains['role'] }} in {{ pillar['timezone'] }}\n",
    "common/sysctl.jinja":
      "{% for key, value in pillar['sysctl'].items() %}{{ key }} = {{ value }}\n{% endfor %}",
    "users/init.sls": head + managed("users", "users/users.jinja", true),
    "users/users.jinja":
      "{% for name, user in pillar['users'].items() %}{{ name }}:{{ user.uid }}\n{% endfor %}",
    "app.jinja": "node = {{ salt['pillar.get']('app:node') }}\n",
  };
  for (const name of [...PLAIN, ...ROLES]) tree[`common/${name}.conf`] = plainText(name);
  for (const role of ROLES)
    tree[`${role}.sls`] =
      head + managed("role", `common/${role}.conf`, false) + managed("app", "app.jinja", true);
  return Object.fromEntries(Object.entries(tree).map(([path, text]) => [`states/${path}`, text]));
}

/** What that gives one minion: a file for each state. */
export function filesOf(id: string, role: string): Record<string, string> {
  return {
    ...Object.fromEntries(PLAIN.map((name) => [name, plainText(name)])),
    motd: `${id} is a ${role} in UTC\n`,
    sysctl: `vm.swappiness = 10\nnet.core.somaxconn = ${role === "web" ? 4096 : 1024}\n`,
    users: USERS.map((name, at) => `${name}:${2001 + at}\n`).join(""),
    role: plainText(role),
    app: `node = ${id.toUpperCase()}\n`,
  };
}
