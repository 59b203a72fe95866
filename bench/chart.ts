import { duration, figure } from "./row.ts";

export interface Point {
  readonly size: number;
  readonly brineMs: number;
  readonly bareMs: number;
}

const [WIDTH, HEIGHT] = [720, 420];
const PLOT = { left: 70, right: 670, top: 60, bottom: 360 };
const SERIES = [
  { name: "Brine, publish to last outcome", field: "brineMs", colour: "#0b62a4", labelShift: -11 },
  { name: "Bare NATS request and reply", field: "bareMs", colour: "#b45309", labelShift: 20 },
] as const;

/** A logarithmic axis over whole powers of ten. */
function axis(values: readonly number[], from: number, to: number) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(Math.ceil(Math.log10(Math.max(...values))), low + 1);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at)),
    place: (value: number) => Math.round(from + ((Math.log10(value) - low) / (high - low)) * (to - from)),
  };
}

function text(x: number, y: number, words: string, anchor = "middle", colour = "#333"): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${colour}">${words}</text>`;
}

function line(x1: number, y1: number, x2: number, y2: number, colour = "#ddd", width = 1): string {
  return `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="${colour}" stroke-width="${width}"/>`;
}

/** Latency against fleet size, as SVG. */
export function latencyChart(points: readonly Point[]): string {
  const { left, right, top, bottom } = PLOT;
  const x = axis(
    points.map(({ size }) => size),
    left + 30,
    right,
  );
  const y = axis(
    points.flatMap(({ brineMs, bareMs }) => [brineMs, bareMs]),
    bottom,
    top,
  );
  const title = "test.ping against fleet size (both axes logarithmic)";
  const grid = [
    ...y.ticks.flatMap((ms) => [
      line(left, y.place(ms), right + 30, y.place(ms)),
      text(left - 8, y.place(ms) + 4, duration(ms), "end"),
    ]),
    ...points.flatMap(({ size }) => [
      line(x.place(size), top, x.place(size), bottom),
      text(x.place(size), bottom + 22, figure(size)),
    ]),
  ];
  const curves = SERIES.flatMap(({ name, field, colour, labelShift }, index) => {
    const places = points.map((point) => ({
      ms: point[field],
      cx: x.place(point.size),
      cy: y.place(point[field]),
    }));
    const legendY = top + 20 + 20 * index;
    return [
      line(left + 40, legendY - 4, left + 64, legendY - 4, colour, 2),
      text(left + 72, legendY, name, "start", colour),
      ...places.flatMap(({ ms, cx, cy }, at) => [
        line(places[at - 1]?.cx ?? cx, places[at - 1]?.cy ?? cy, cx, cy, colour, 2),
        `<circle cx="${cx}" cy="${cy}" r="4" fill="${colour}"/>`,
        text(cx + Math.sign(labelShift) * 8, cy + labelShift, duration(ms), "middle", colour),
      ]),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text(WIDTH / 2, 32, title),
    ...grid,
    ...curves,
    text(WIDTH / 2, bottom + 46, "Minions, each with its own connection"),
    "</svg>\n",
  ].join("\n");
}
