import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { findHostObstacle, imageFolders } from "../../../scripts/host-image.mjs";
import { PACKAGE_ROOT } from "../commands.ts";
import { ScratchFolder } from "../scratch-folder.ts";
import { TestHost } from "./host.ts";

/** Why test hosts can't run here, if they can't. */
export const NO_HOSTS: string | undefined = findHostObstacle();

/** `cat` holds the namespace, and ends with the test's process. */
const SWITCH = "ip link add switch type bridge; ip link set switch up; echo made; exec cat";
const LINK_COMMANDS =
  "for file in /opt/brine/bin/brine*.cjs; do ln -s $file /usr/local/bin/$(basename $file .cjs); done";

export interface BootOptions {
  /** Gives it this checkout's commands and this machine's Node, read-only, at /opt/brine and in /usr/local/bin. */
  readonly checkout?: boolean;
  /** A set of installed packages, by its name in scripts/host-packages.mjs. */
  readonly layer?: string;
  /** This machine's files or folders, read-only, by their paths on the host. */
  readonly binds?: Record<string, string>;
}

/** Hosts on a bridge with no way out. They know each other by name, and all have `shared` at /mnt/shared. */
export class TestNetwork {
  readonly #hosts: TestHost[] = [];
  readonly #servers: Server[] = [];
  #folder: ScratchFolder | undefined;
  #switch: Promise<ChildProcess> | undefined;

  get shared(): ScratchFolder {
    if (!this.#folder) {
      this.#folder = new ScratchFolder();
      mkdirSync(this.#folder.path("shared"));
      chmodSync(this.#folder.path("shared"), 0o1777);
    }
    return new ScratchFolder(this.#folder.path("shared"));
  }

  async boot(name: string, { checkout = false, layer, binds = {} }: BootOptions = {}): Promise<TestHost> {
    const image = imageFolders(layer);
    if (!image.every(existsSync)) {
      const script = join(PACKAGE_ROOT, "scripts", "host-image.mjs");
      await promisify(execFile)(process.execPath, layer ? [script, layer] : [script]);
    }
    this.#switch ??= startSwitch();
    const switchPath = `/proc/${(await this.#switch).pid}/ns/net`;
    const earlier = [...this.#hosts];
    const number = earlier.length + 1;
    const address = `192.0.2.${number}`;
    const readOnly = {
      ...binds,
      ...(checkout && { "/opt/brine": PACKAGE_ROOT, "/usr/local/bin/node": process.execPath }),
    };
    const host = new TestHost({
      name,
      number,
      address,
      neighbours: [...earlier, { address, name }].map(hostsLine).join("\n"),
      switchPath,
      image,
      offFile: this.shared.path("..", `${number}.off`),
      nspawnOptions: [
        `--bind=${this.shared.dir}:/mnt/shared`,
        ...Object.entries(readOnly).map(([inside, outside]) => `--bind-ro=${outside}:${inside}`),
      ],
    });
    this.#hosts.push(host);
    await host.booted();
    if (checkout) await host.sh(LINK_COMMANDS);
    for (const other of earlier) {
      if (other.pid) await other.sh(`echo ${hostsLine(host)} >> /etc/hosts`);
    }
    return host;
  }

  /** Makes a port of this machine's loopback answer on the host's own, after reboots too. */
  async forward(host: TestHost, port: number): Promise<void> {
    const unit = `forward-${this.#servers.length}`;
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      const onward = connect({ port, host: "127.0.0.1", allowHalfOpen: true, noDelay: true });
      pipeline(socket, onward, socket, () => undefined);
    });
    this.#servers.push(server);
    await once(server.listen(this.shared.path(`${unit}.socket`)), "listening");
    await host.write(
      `/etc/systemd/system/${unit}.socket`,
      `[Socket]\nListenStream=127.0.0.1:${port}\nNoDelay=yes\n[Install]\nWantedBy=sockets.target\n`,
    );
    // Like a real network, it lasts until the host's services have stopped.
    await host.write(
      `/etc/systemd/system/${unit}.service`,
      `[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/lib/systemd/systemd-socket-proxyd /mnt/shared/${unit}.socket\n`,
    );
    await host.sh(["systemctl", "enable", "--now", `${unit}.socket`]);
  }

  async destroy(): Promise<void> {
    await Promise.all(this.#hosts.splice(0).map((host) => host.destroy()));
    for (const server of this.#servers.splice(0)) server.close();
    (await this.#switch)?.stdin?.destroy();
    this.#folder?.remove();
    this.#switch = this.#folder = undefined;
  }
}

function hostsLine({ address, name }: { address: string; name: string }): string {
  return `${address} ${name}`;
}

async function startSwitch(): Promise<ChildProcess> {
  const holder = spawn("unshare", ["--net", "sh", "-ec", SWITCH], {
    stdio: ["pipe", "pipe", "inherit"],
    env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
  });
  await Promise.race([once(holder.stdout, "data"), once(holder, "exit")]);
  if (holder.exitCode !== null) throw new Error("The test hosts' bridge could not be made.");
  return holder;
}

/**
 * A network for the calling suite, which is destroyed after it. `setUp` runs before the suite's tests. Where
 * hosts can't run, it doesn't, and the tests are skipped with the reason.
 */
export function useHosts(setUp?: (network: TestNetwork) => Promise<unknown>): TestNetwork {
  const network = new TestNetwork();
  if (setUp && !NO_HOSTS) beforeAll(async () => void (await setUp(network)), 600_000);
  beforeEach(({ skip }) => skip(NO_HOSTS !== undefined, NO_HOSTS));
  afterAll(() => network.destroy());
  return network;
}
