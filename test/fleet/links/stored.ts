import { decode } from "@msgpack/msgpack";
import { plainClient } from "../../support/bus.ts";

/** The returns and parts that the log holds of one minion after a sequence, as a stock client reads them. */
export async function storedBy(sandbox, minion: string, after = Number.POSITIVE_INFINITY) {
  const connection = await plainClient(sandbox, "operator.creds");
  const call = async (action, body) =>
    (await connection.request(`$JS.API.STREAM.${action}.BRINE`, body, { timeout: 20_000 })).json();
  try {
    const found = {
      lastSequence: (await call("INFO", "")).state.last_seq,
      returns: [],
      partBytes: 0,
      bytes: 0,
    };
    for (let seq = after + 1; seq <= found.lastSequence; seq++) {
      const { subject, data = "" } = (await call("MSG.GET", JSON.stringify({ seq }))).message ?? {};
      const payload = Buffer.from(data, "base64");
      if (subject === `brine.v1.log.part.${minion}`) found.partBytes += payload.length;
      else if (subject === `brine.v1.log.return.${minion}`) found.returns.push(decode(payload));
      else continue;
      found.bytes += payload.length;
    }
    return found;
  } finally {
    await connection.close();
  }
}
