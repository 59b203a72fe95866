#!/usr/bin/env node
require("./load.cjs").run("brine-run", process.argv.slice(2));
