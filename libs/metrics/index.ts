import { once } from "node:events";

export interface Metric {
  readonly name: string;
  readonly help: string;
  readonly type: "counter" | "gauge";
  readonly samples: readonly { readonly labels?: Readonly<Record<string, string>>; readonly value: number }[];
}

export function gauge(name: string, help: string, value: number): Metric {
  return { name, help, type: "gauge", samples: [{ value }] };
}

export function counter(name: string, help: string, value: number): Metric {
  return { name, help, type: "counter", samples: [{ value }] };
}

/** Prometheus's text format. */
export function formatMetrics(metrics: readonly Metric[]): string {
  const lines = metrics.flatMap(({ name, help, type, samples }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map(({ labels = {}, value }) => {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
      return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}`;
    }),
  ]);
  return `${lines.join("\n")}\n`;
}

/** Serves `/metrics`. Resolves, once it listens, to the function that stops it. */
export async function serveMetrics(
  address: { host: string; port: number },
  collect: () => Metric[],
): Promise<() => void> {
  const { createServer } = await import("node:http");
  const server = createServer((request, response) => {
    if (request.url?.split("?")[0] !== "/metrics") {
      response.writeHead(404).end("Metrics are at /metrics.\n");
      return;
    }
    const memory = gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss());
    response
      .writeHead(200, { "content-type": "text/plain; version=0.0.4" })
      .end(formatMetrics([...collect(), memory]));
  });
  server.maxConnections = 64;
  await once(server.listen(address), "listening").catch((cause: NodeJS.ErrnoException) => {
    const where = `${address.host} port ${address.port}`;
    throw new Error(
      `Metrics can't be served on ${where} (${cause.code}). Choose another port in the config.`,
      { cause },
    );
  });
  return () => server.close().closeAllConnections();
}
