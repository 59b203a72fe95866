import { startCommand, until } from "./commands.ts";
import { TestSandbox } from "./sandbox.ts";

export const ALL_CLIENTS = ["local", "runner", "wheel"]
  .flatMap((client) => [client, `${client}_async`])
  .concat("local_batch", "local_subset");

/** Talks to one API server over HTTP. */
export class TestApi {
  readonly url: string;

  constructor(url) {
    this.url = url;
  }

  /** A sandbox with an API. `users` maps each name to its rules; every password is `pw`. */
  static async up({ users = {}, settings = {}, master = {}, files = {}, ...options } = {}) {
    const passwords = Object.keys(users).map((name) => `${name}:pw\n`);
    const sandbox = await TestSandbox.up({
      ...options,
      files: { passwords: passwords.join(""), ...files },
      master: {
        timeout: 60,
        rest_cherrypy: { disable_ssl: true, ...settings },
        netapi_enable_clients: ALL_CLIENTS,
        external_auth: { file: { "^filename": "passwords", ...users } },
        ...master,
      },
    });
    return { sandbox, api: await TestApi.of(sandbox) };
  }

  static async of(sandbox) {
    return new TestApi((await sandbox.status()).api);
  }

  /** A further server for the sandbox, on a free port. End it with `stop`. */
  static async another(sandbox) {
    const server = startCommand("brine-api", ["-c", sandbox.dir, "--host", "127.0.0.1", "--port", "0"]);
    const api = new TestApi(await until(() => /"url":"(.*?)"/.exec(server.stderr)?.[1], "the API to listen"));
    return { api, stop: () => server.child.kill() && server.done };
  }

  /** `json` or `text` is the body. Gives `status`, `headers`, `text`, and `body` if that is JSON. */
  async request(method, path, { token, json, text, headers = {} } = {}) {
    const response = await fetch(this.url + path, {
      method,
      body: json === undefined ? text : JSON.stringify(json),
      headers: {
        // An idle connection may be closed just as it is used again.
        Connection: "close",
        Accept: "application/json",
        ...(json !== undefined && { "Content-Type": "application/json" }),
        ...(token && { "X-Auth-Token": token }),
        ...headers,
      },
    });
    const answer = { status: response.status, headers: Object.fromEntries(response.headers) };
    const content = await response.text();
    const isJson = answer.headers["content-type"]?.startsWith("application/json");
    return { ...answer, text: content, body: isJson ? JSON.parse(content) : undefined };
  }

  async logIn(username, password = "pw"): Promise<string> {
    const { body, text } = await this.request("POST", "/login", {
      json: { username, password, eauth: "file" },
    });
    if (!body?.return[0].token) throw new Error(`${username} was not logged in: ${text}`);
    return body.return[0].token;
  }

  /** Runs one of Salt's commands, which must be answered with 200, and gives its entry of `return`. */
  async run(token, command) {
    const { status, body, text } = await this.request("POST", "/", { token, json: [command] });
    if (status !== 200) throw new Error(`${command.fun} was answered with ${status}: ${text}`);
    return body.return[0];
  }

  /** Opens `/events`. `events` grows by `{id, tag, data}`; `ended` resolves when the server has ended it. */
  async stream(token, { path = "/events", headers = {} } = {}) {
    const closing = new AbortController();
    const response = await fetch(this.url + path, {
      signal: closing.signal,
      headers: { Connection: "close", ...(token && { "X-Auth-Token": token }), ...headers },
    });
    const stream = {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      events: [],
      lastId: undefined,
      ended: undefined,
      close: () => closing.abort(),
      /** Waits for the first event with this tag. */
      heard: (tag) => until(() => stream.events.find((event) => event.tag === tag), `the event ${tag}`),
    };
    const read = async () => {
      let rest = "";
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        const frames = (rest + text).split("\n\n");
        rest = frames.pop();
        for (const frame of frames) {
          const { id, data } = Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/)));
          stream.lastId = id ?? stream.lastId;
          if (data) stream.events.push({ id, ...JSON.parse(data) });
        }
      }
    };
    stream.ended = read().catch(() => undefined);
    return stream;
  }
}
