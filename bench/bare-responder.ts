import { connect } from "nats";
import { Authority } from "../libs/authority/index.ts";
import { connectBare } from "./bare-client.ts";

/** Answers `bare.FIRST` up to before `bare.LAST`, each on a connection of its own, until its input ends. */

const CONNECTING_AT_ONCE = 50;
const [servers = "", first, last, authorityFile] = process.argv.slice(2);
/** With it, each connection has a credential. */
const authority = authorityFile === undefined ? undefined : Authority.read(authorityFile);
let next = Number(first);

async function connectSome(): Promise<void> {
  while (next < Number(last)) {
    const subject = `bare.${next++}`;
    const connection = await (authority
      ? connectBare(servers, authority)
      : connect({ servers, noAsyncTraces: true }));
    connection.subscribe(subject, { callback: (_, message) => void message.respond("true") });
    await connection.flush();
  }
}

process.stdin.on("end", () => process.exit()).resume();
await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, connectSome));
process.stdout.write("ready\n");
