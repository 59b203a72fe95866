import { readSystemFile } from "../system/index.ts";

/** A zone file ends in its rule for the future, such as `CET-1CEST,M3.5.0,M10.5.0/3`. */
const ZONE_RULE = /\n([A-Za-z]+|<[^>]+>)([+-]?)(\d+)(?::(\d+))?([A-Za-z]+|<[^>]+>)?[^\n]*$/;

export function localeInfo({ LC_ALL, LC_CTYPE, LANG, TZ } = process.env) {
  let [language = null, encoding = null] = (LC_ALL || LC_CTYPE || LANG || "C").split(/[.@]/);
  // Python turns the C locale into C.UTF-8 unless LC_ALL forbids it, and calls that en_US.
  if (language === "C" || language === "POSIX")
    [language, encoding] = LC_ALL && !encoding ? [null, null] : ["en_US", "UTF-8"];
  return {
    defaultlanguage: language,
    defaultencoding: encoding?.replace(/^utf-?8$/i, "UTF-8") ?? null,
    detectedencoding: "utf-8",
    timezone: zoneAbbreviation(TZ?.replace(/^:/, "")),
  };
}

function zoneAbbreviation(zone = "/etc/localtime"): string {
  const file = readSystemFile(zone.startsWith("/") ? zone : `/usr/share/zoneinfo/${zone}`);
  const [, standard = "UTC", sign, hours, minutes = 0, summer] = ZONE_RULE.exec(file) ?? [];
  const minutesWest = (Number(hours) * 60 + Number(minutes)) * (sign === "-" ? -1 : 1);
  return (summer && new Date().getTimezoneOffset() !== minutesWest ? summer : standard).replace(/[<>]/g, "");
}
