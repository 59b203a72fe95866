/** The work that Salt and Brine are both given. */

export function minionIds(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `n${String(index + 1).padStart(2, "0")}`);
}

/** Three terms, on the grains that `brine-dev up --simulate` gives its minions. */
export const grainTarget = (role: string): string =>
  `G@role:${role} and G@environment:prod and G@kernel:Linux`;
/** The minions have these in turn. */
export const ROLES = ["web", "db", "cache", "worker"];
/** A quarter of the minions have each role, and four in five are in production. */
export const GRAIN_TARGET_SHARE = 1 / 5;

export const MANAGED_FILES = 100;

/** A hundred files, each from a source of its own on the master. */
export function stateTree(destination: string): Record<string, string> {
  const sources = Array.from({ length: MANAGED_FILES }, (_, number) => [
    `states/files/${number}.conf`,
    `number = ${number}\n`.repeat(20),
  ]);
  return {
    ...Object.fromEntries(sources),
    "states/hundred.sls": `{% for number in range(${MANAGED_FILES}) %}
${destination}/{{ number }}.conf:
  file.managed:
    - source: salt://files/{{ number }}.conf
    - mode: "0644"
    - makedirs: True
{% endfor %}
`,
  };
}

/** A top file and five templates, most of which differ by minion. `release` makes a tree that nothing has cached. */
export function pillarTree(release: number): Record<string, string> {
  return {
    "pillar/top.sls": `base:
  '*':
    - common
    - users
    - network
    - app
  'kernel:Linux':
    - match: grain
    - tuning
`,
    "pillar/common.sls": `release: ${release}
host: {{ grains['id'] }}
timezone: UTC
packages:
{% for name in ['curl', 'git', 'htop', 'jq', 'rsync', 'tmux', 'vim'] %}
  - {{ name }}
{% endfor %}
`,
    "pillar/users.sls": `users:
{% for name in ['ann', 'ben', 'cleo', 'dev', 'eve'] %}
  {{ name }}:
    uid: {{ 2000 + loop.index }}
    shell: /bin/bash
    groups: [staff, {{ grains.get('role', 'none') }}]
{% endfor %}
`,
    "pillar/network.sls": `{% set rack = grains.get('rack', 0) %}
network:
  name: {{ grains['id'] }}.rack{{ rack }}.example.com
  gateway: 10.{{ rack }}.0.1
  resolvers: [10.0.0.53, 10.0.1.53]
`,
    "pillar/app.sls": `{% set production = grains.get('environment') == 'prod' %}
app:
  node: {{ grains['id'] | upper }}
  workers: {{ 16 if production else 2 }}
  database:
    host: db.{{ grains.get('environment', 'dev') }}.example.com
    port: 5432
{% if not production %}
  debug: True
{% endif %}
`,
    "pillar/tuning.sls": `sysctl:
  vm.swappiness: 10
  net.core.somaxconn: {{ 4096 if grains.get('role') == 'web' else 1024 }}
`,
  };
}
