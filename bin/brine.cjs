#!/usr/bin/env node
require("./load.cjs").run("brine", process.argv.slice(2));
