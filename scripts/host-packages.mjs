// What the test hosts can install. A change here rebuilds their repository, but not their root.

/** Debian's packages in the hosts' offline repository, which also gets what they depend on. */
export const HOST_PACKAGES = [
  "acl",
  "apache2",
  "cron",
  "git",
  "iptables",
  "locales",
  "mariadb-server",
  "nats-server",
  "nftables",
  "nginx",
  "openssh-client",
  "postgresql",
  "python3",
  "python3-pip",
  "python3-venv",
  "ruby",
  "sudo",
  "tzdata",
  "virtualenv",
];

/** Sets of those packages that are installed once and cached. A host can boot with one of them. */
export const HOST_LAYERS = {
  mariadb: ["mariadb-server"],
  nginx: ["nginx"],
  postgresql: ["postgresql"],
  web: ["apache2", "nginx", "python3-pip", "python3-venv", "virtualenv"],
};
