#!/usr/bin/env node
require("./load.cjs").run("brine-master", process.argv.slice(2));
