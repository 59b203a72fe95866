import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import * as v from "valibot";
import { check, median, until } from "../measure.ts";
import { duration, type Row } from "../row.ts";
import { minionIds } from "../workloads.ts";

const STREAMS = 200;
const USERS = Array.from({ length: 10 }, (_, at) => `user${at}`);
const MAX_EXTRA_MS = 10;
const WARM_UPS = 20;

const loginSchema = v.object({ return: v.tuple([v.object({ token: v.string() })]) });

/** Over TLS, on a connection that is kept open. Each stream has a login of its own, and hears every ping. */
export const api: Row = {
  name: "api",
  async measure(bench) {
    const fleet = await bench.fleet("api");
    const rules = Object.fromEntries(USERS.map((user) => [user, [".*"]]));
    fleet.write({
      passwords: USERS.map((user) => `${user}:pw\n`).join(""),
      master: JSON.stringify({
        rest_cherrypy: {},
        netapi_enable_clients: ["local"],
        external_auth: { file: { "^filename": "passwords", ...rules } },
      }),
    });
    await fleet.grow(1);
    const [minion = ""] = minionIds(1);
    const { stdout } = await fleet.dev("status", "--out=json");
    const { api: url } = v.parse(v.object({ api: v.string() }), JSON.parse(stdout));
    const agent = new Agent({ keepAlive: true, ca: readFileSync(join(fleet.dir, "pki/master/api.crt")) });
    const send = (path: string, token: string, body?: object): Promise<IncomingMessage> =>
      new Promise((resolve, reject) => {
        const headers = { "X-Auth-Token": token, "Content-Type": "application/json" };
        request(url + path, { agent, headers, method: body ? "POST" : "GET" }, resolve)
          .on("error", reject)
          .end(body && JSON.stringify(body));
      });
    try {
      let token = "";
      const streams: { text: string }[] = [];
      for (let at = 0; at < STREAMS; at++) {
        const login = { username: USERS[at % USERS.length], password: "pw", eauth: "file" };
        token = v.parse(loginSchema, await json(await send("/login", "", login))).return[0].token;
        const stream = { text: "" };
        (await send("/events", token))
          .on("error", () => undefined)
          .on("data", (bytes: Buffer) => {
            stream.text += bytes.toString();
          });
        streams.push(stream);
      }
      async function pingThroughApi(): Promise<number> {
        const began = performance.now();
        const answer = await json(
          await send("/", token, { client: "local", tgt: minion, fun: "test.ping", timeout: 60 }),
        );
        const ms = performance.now() - began;
        const text = JSON.stringify(answer);
        check(text === JSON.stringify({ return: [{ [minion]: true }] }), `the API answered ${text}.`);
        return ms;
      }
      const rounds = WARM_UPS + bench.run.rounds(101);
      const timeRounds = async (ping: () => Promise<number>): Promise<number> => {
        const times: number[] = [];
        for (let round = 0; round < rounds; round++) times.push(await ping());
        return median(times.slice(WARM_UPS));
      };
      const apiMs = await timeRounds(pingThroughApi);
      await until("every stream to hear every return", () =>
        streams.every(({ text }) => text.match(/^tag: salt\/job\/\d+\/ret\//gm)?.length === rounds),
      );
      // So that the library's figure doesn't bear the streams' cost too.
      await fleet.dev("stop", "api");
      await fleet.settle();
      const libraryMs = await timeRounds(() => fleet.ping(minion, 1));
      return [
        {
          work: `test.ping through the API, with ${STREAMS} event streams of ${USERS.length} users open`,
          brine: duration(apiMs),
          against: `the library, with none: ${duration(libraryMs)}`,
          result: `${duration(apiMs - libraryMs)} more`,
          target: `at most ${MAX_EXTRA_MS} ms more`,
          met: apiMs - libraryMs <= MAX_EXTRA_MS,
        },
      ];
    } finally {
      agent.destroy();
    }
  },
};
