#!/usr/bin/env node
require("./load.cjs").run("brine-jobcache", process.argv.slice(2));
