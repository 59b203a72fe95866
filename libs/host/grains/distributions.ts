/** Salt's `os` grain, by the `ID` of os-release. Others use their `NAME` without the word Linux. */
const OS_NAMES: Record<string, string> = {
  almalinux: "AlmaLinux",
  alinux: "Alinux",
  altlinux: "ALT",
  amzn: "Amazon",
  arch: "Arch",
  archarm: "Arch ARM",
  cloudlinux: "CloudLinux",
  debian: "Debian",
  fedora: "Fedora",
  linuxmint: "Mint",
  manjaro: "Manjaro",
  neon: "KDE neon",
  ol: "OEL",
  "opensuse-leap": "SUSE",
  "opensuse-tumbleweed": "SUSE",
  pop: "Pop",
  raspbian: "Raspbian",
  rhel: "RedHat",
  rocky: "Rocky",
  scientific: "ScientificLinux",
  sled: "SUSE",
  sles: "SUSE",
  sles_sap: "SUSE",
  void: "Void",
};

/** Salt's `os_family` grain, by a word of `ID` or `ID_LIKE`. */
const FAMILIES: [RegExp, string][] = [
  [/^(debian|ubuntu)$/, "Debian"],
  [/^(rhel|fedora|centos|amzn|ol|photon|altlinux)$/, "RedHat"],
  [/suse|^sle[sd]/, "Suse"],
  [/^arch(arm)?$/, "Arch"],
  [/^(gentoo|funtoo)$/, "Gentoo"],
];

export function parseOsRelease(text: string): Record<string, string> {
  const assignments = text.matchAll(/^\s*(\w+)=(["']?)(.*?)\2\s*$/gm);
  return Object.fromEntries(
    Array.from(assignments, ([, name, , value = ""]) => [name, value.replace(/\\(.)/g, "$1")]),
  );
}

/** The distribution's grains. `centosRelease` is /etc/centos-release, which alone has CentOS's minor version. */
export function distributionGrains(osRelease: Record<string, string>, centosRelease = "") {
  const { ID: id = "linux", NAME: name = "Linux", ID_LIKE: like = "" } = osRelease;
  const os = OS_NAMES[id] ?? (name.replace(/\s*(GNU\/)?Linux/i, "").trim() || name);
  const lineage = [id, ...like.split(" ")];
  const family = FAMILIES.find(([pattern]) => lineage.some((word) => pattern.test(word)))?.[1] ?? os;
  const release = (id === "centos" && /\d[\d.]*/.exec(centosRelease)?.[0]) || (osRelease.VERSION_ID ?? "");
  const releaseInfo = release.split(".").map((part) => (/^\d+$/.test(part) ? Number(part) : part));
  const [major] = releaseInfo;
  const fullName = id.startsWith("opensuse-") ? name.replace("openSUSE ", "") : name;
  const fingerName = os === "Debian" || os === "Raspbian" ? os : fullName;
  const bracketed = family === "Suse" ? undefined : /\((.+)\)/.exec(osRelease.VERSION ?? "")?.[1];
  return {
    os,
    os_family: family,
    osfullname: fullName,
    oscodename: osRelease.VERSION_CODENAME || bracketed || (osRelease.PRETTY_NAME ?? ""),
    osrelease: release,
    osrelease_info: releaseInfo,
    osmajorrelease: typeof major === "number" ? major : undefined,
    osfinger: `${fingerName}-${os === "Ubuntu" || os === "Pop" ? release : major}`,
  };
}
