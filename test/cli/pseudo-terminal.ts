import { spawn, spawnSync } from "node:child_process";
import { until } from "../support/commands.ts";

export function isInstalled(program) {
  return spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
}

/** Runs a shell command on a real terminal, through util-linux's `script`. */
export function onTerminal(command, env = {}) {
  const child = spawn("script", ["-qec", command, "/dev/null"], {
    env: {
      ...process.env,
      NODE_EXTRA_CA_CERTS: undefined,
      NO_COLOR: undefined,
      TERM: "xterm",
      SHELL: "/bin/sh",
      ...env,
    },
  });
  const terminal = {
    screen: "",
    type: (keys) => child.stdin.write(keys),
    shows: (text) =>
      until(() => terminal.screen.includes(text), text, 20_000).catch(() => {
        throw new Error(
          `The terminal never showed ${JSON.stringify(text)}: ${JSON.stringify(terminal.screen)}`,
        );
      }),
    end: () => child.kill("SIGKILL"),
    done: new Promise((resolve) => child.on("close", resolve)),
  };
  child.stdout.setEncoding("utf8").on("data", (text) => {
    terminal.screen += text;
  });
  return terminal;
}
