/** The systemd units that set-up writes, with one installation's real paths. */

interface ServerUnit {
  readonly description: string;
  readonly argv: readonly string[];
  readonly user: string;
  /** All else is read-only. */
  readonly writable: readonly string[];
  /** The servers share a user, so each is kept from the others' secrets. */
  readonly hidden: readonly string[];
  readonly further?: readonly string[];
}

/** MemoryDenyWriteExecute is left out, because V8 compiles to memory. */
const CONFINEMENT = `UMask=0077
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=read-only
PrivateTmp=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM`;

function quoted(word: string): string {
  const text = word.replaceAll("%", "%%");
  return /^[\w./:=@+-]+$/.test(text) ? text : JSON.stringify(text);
}

function unit(description: string, argv: readonly string[], service: readonly string[]): string {
  // Variables are expanded in the arguments, but not in the program's path.
  const words = argv.map((word, at) => quoted(at === 0 ? word : word.split("$").join("$$")));
  return `# Written by Brine's set-up, which replaces it. Make changes with: systemctl edit
[Unit]
Description=${description}
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=${words.join(" ")}
Restart=always
RestartSec=2
${service.join("\n")}

[Install]
WantedBy=multi-user.target
`;
}

export function serverUnit({ description, argv, user, writable, hidden, further = [] }: ServerUnit): string {
  // The dash lets a path be absent.
  const listed = (key: string, paths: readonly string[]): string[] =>
    paths.map((path) => `${key}=${quoted(`-${path}`)}`);
  return unit(description, argv, [
    `User=${user}`,
    ...further,
    ...listed("ReadWritePaths", writable),
    ...listed("InaccessiblePaths", hidden),
    CONFINEMENT,
  ]);
}

export function minionUnit(argv: readonly string[], user: string): string {
  return unit("Brine minion", argv, [
    `User=${user}`,
    "# Jobs manage the whole host and inherit any confinement, so there is none.",
    "# Running jobs, and daemons that a job started, must outlive a restart of the minion.",
    "KillMode=process",
    "TimeoutStopSec=10",
    "# A job that runs out of memory must not take the minion with it.",
    "OOMPolicy=continue",
    "TasksMax=infinity",
  ]);
}
