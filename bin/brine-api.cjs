#!/usr/bin/env node
require("./load.cjs").run("brine-api", process.argv.slice(2));
