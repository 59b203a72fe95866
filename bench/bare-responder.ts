import { connect } from "nats";

/** Answers `bare.FIRST` up to before `bare.LAST`, each on a connection of its own, until its input ends. */

const CONNECTING_AT_ONCE = 50;
const [servers, first, last] = process.argv.slice(2);
let next = Number(first);

async function connectSome(): Promise<void> {
  while (next < Number(last)) {
    const subject = `bare.${next++}`;
    const connection = await connect({ servers, noAsyncTraces: true });
    connection.subscribe(subject, { callback: (_, message) => void message.respond("true") });
    await connection.flush();
  }
}

process.stdin.on("end", () => process.exit()).resume();
await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, connectSome));
process.stdout.write("ready\n");
