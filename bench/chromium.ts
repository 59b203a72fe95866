import { type Browser, chromium } from "playwright-core";
import { which } from "../libs/host/system/index.ts";

/** The installed Chromium, which can reach nothing but 127.0.0.1 and looks up no name. The console's tests use it too. */
export function launchChromium(): Promise<Browser> {
  const executablePath = which("chromium");
  if (!executablePath) throw new Error("Chromium is not on PATH. Install Debian's package chromium.");
  return chromium.launch({
    executablePath,
    args: [
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--no-proxy-server",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--disable-quic",
      "--disable-gpu",
    ],
  });
}
