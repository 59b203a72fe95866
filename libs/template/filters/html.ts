import { refuse } from "../errors.ts";
import { update } from "../methods/containers.ts";
import { split } from "../methods/text-tools.ts";
import { type Builtins, entryOf, plain, takes } from "../values/builtin.ts";
import { asInteger, asMapping, asText, isIterable, iterate } from "../values/coerce.ts";
import { type Item, NO_KEYWORDS, truth, Undefined } from "../values/item.ts";
import { escapeHtml, str } from "../values/print.ts";
import { guarded } from "./regex.ts";

const ENTITIES: Record<string, string> = {
  amp: "&",
  apos: "'",
  copy: "©",
  euro: "€",
  gt: ">",
  hellip: "…",
  laquo: "«",
  lt: "<",
  mdash: "—",
  nbsp: "\xa0",
  ndash: "–",
  quot: '"',
  raquo: "»",
  reg: "®",
};
const WEB_ADDRESS =
  /^(?:(?:https?:\/\/|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})|(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)|https?:\/\/(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]))(?::\d{1,5})?(?:[/?#]\S*)?$/i;
const MAIL_ADDRESS = /^(?:mailto:|(?!www\.|@))([^\s:]+@\w[\w.-]*\.\w+)$/;
const PUNCTUATED = /^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$/;

function stripTags(item: Item): string {
  const bare = guarded(() =>
    str(item)
      .replace(/<!--.*?-->/gs, "")
      .replace(/<[^>]*>/g, ""),
  );
  return split(bare, null, -1)
    .join(" ")
    .replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, code?: string, name = "") => {
      if (code === undefined) return entryOf(ENTITIES, name) ?? whole;
      return Number(`0${code}`) <= 0x10ffff ? String.fromCodePoint(Number(`0${code}`)) : "\ufffd";
    });
}

function percentEncode(item: Item): string {
  return encodeURIComponent(str(item).toWellFormed()).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function urlEncode(item: Item): string {
  if (typeof item === "string" || !isIterable(item)) return percentEncode(item).replaceAll("%2F", "/");
  const pairs =
    item instanceof Map
      ? [...item]
      : iterate(item).flatMap((pair) => [...update(new Map(), [[pair]], NO_KEYWORDS)]);
  return pairs.map((pair) => pair.map(percentEncode).join("=").replaceAll("%20", "+")).join("&");
}

function xmlAttributes(mapping: Item, leadingSpace: Item = true): string {
  const text = [...asMapping(mapping)]
    .filter(([, item]) => item !== null && !(item instanceof Undefined))
    .map(([key, item]) => {
      if (/[\s/>=]/.test(asText(key))) refuse("was given a key that cannot be an attribute's name");
      return ` ${escapeHtml(key)}="${escapeHtml(item)}"`;
    })
    .join("");
  return truth(leadingSpace) ? text : text.slice(1);
}

function linkify(
  item: Item,
  limit: Item = null,
  noFollow: Item = false,
  target: Item = null,
  rel: Item = null,
  extraSchemes: Item = null,
): string {
  const relations = new Set([
    ...split(asText(rel ?? ""), null, -1),
    "noopener",
    ...(truth(noFollow) ? ["nofollow"] : []),
  ]);
  const attributes = ` rel="${escapeHtml([...relations].sort().join(" "))}"${truth(target) ? ` target="${escapeHtml(target)}"` : ""}`;
  const schemes = iterate(extraSchemes ?? []).map(asText);
  const link = (word: string): string => {
    if (WEB_ADDRESS.test(word)) {
      const shown =
        limit !== null && word.length > asInteger(limit) ? `${word.slice(0, asInteger(limit))}...` : word;
      return `<a href="${/^https?:\/\//.test(word) ? "" : "https://"}${word}"${attributes}>${shown}</a>`;
    }
    const mail = MAIL_ADDRESS.exec(word)?.[1];
    if (mail) return `<a href="mailto:${mail}">${mail}</a>`;
    const hasScheme = schemes.some((scheme) => word !== scheme && word.startsWith(scheme));
    return hasScheme ? `<a href="${word}"${attributes}>${word}</a>` : word;
  };
  return guarded(() =>
    escapeHtml(item).replace(/\S+/g, (word) => {
      const [, head = "", middle = "", tail = ""] = PUNCTUATED.exec(word) ?? [];
      const closesItsOwn = middle.split("(").length > middle.split(")").length && tail.startsWith(")");
      return closesItsOwn ? head + link(`${middle})`) + tail.slice(1) : head + link(middle) + tail;
    }),
  );
}

export const HTML_FILTERS: Builtins = {
  e: plain(escapeHtml),
  escape: plain(escapeHtml),
  forceescape: plain(escapeHtml),
  safe: plain(str),
  striptags: plain(stripTags),
  urlencode: plain(urlEncode),
  urlize: takes("trim_url_limit? nofollow? target? rel? extra_schemes?", linkify),
  xmlattr: takes("autospace?", xmlAttributes),
};
