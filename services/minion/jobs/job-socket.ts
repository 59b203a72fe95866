import { closeSync, openSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import type { JobFolder } from "../store/job-folder.ts";

/** The socket at which a job's process waits for the next daemon. */

/** A socket's path may have only 107 bytes, so it is named through the open folder. */
const pathThrough = (folderFd: number): string => `/proc/self/fd/${folderFd}/socket`;

/** Where it can't listen, as on a full disk, no daemon comes. */
export function listenIn(folder: JobFolder, onDaemon: (socket: Socket) => void): void {
  createServer(onDaemon)
    .on("error", () => undefined)
    .listen(pathThrough(openSync(folder.path, "r")));
}

/** Gives `undefined` while the process isn't listening. */
export function connectIn(folder: JobFolder): Promise<Socket | undefined> {
  const folderFd = openSync(folder.path, "r");
  return new Promise<Socket | undefined>((resolve) => {
    const socket = connect(pathThrough(folderFd), () => resolve(socket));
    socket.once("error", () => resolve(undefined));
  }).finally(() => closeSync(folderFd));
}
