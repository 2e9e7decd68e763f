// Usage: node consumer.mjs GROUP_DIR
// Handles each event of a consumer group, and then commits it. Exits with 0 only at the group's
// `until`; after an error, such as ESHUTDOWN when the daemon stops, run it again.
//
// Reads block, so a program that has other work should run this in a process of its own. A stream
// would not do: its waiting read holds a thread of libuv's pool, and keeps the process from exiting.
import { Buffer } from "node:buffer";
import { openSync, readSync, writeSync } from "node:fs";
import process from "node:process";

/**
 * Your work goes here. After a crash it may get its last event again.
 * @param {string} line
 * @returns {Promise<void>}
 */
async function handle(line) {
    await new Promise((resolve, reject) => {
        process.stdout.write(`${line}\n`, (error) => (error ? reject(error) : resolve(undefined)));
    });
}

/**
 * Yields whole lines only, and throws if a read fails.
 * @param {number} file
 * @returns {Generator<string>}
 */
function* linesOf(file) {
    const chunk = Buffer.alloc(1 << 20);
    let rest = Buffer.alloc(0);
    for (let got; (got = readSync(file, chunk)) > 0; ) {
        rest = Buffer.concat([rest, chunk.subarray(0, got)]);
        for (let end; (end = rest.indexOf("\n")) >= 0; rest = rest.subarray(end + 1)) {
            yield rest.toString("utf8", 0, end);
        }
    }
}

/**
 * @param {string} group
 * @returns {Promise<void>}
 */
async function consume(group) {
    const commit = openSync(`${group}/commit`, "w");
    for (const line of linesOf(openSync(`${group}/events`, "r"))) {
        await handle(line);
        /** @type {{offset: number | null}} */
        const { offset } = JSON.parse(line);
        // In a snapshot it is null, which commits nothing.
        writeSync(commit, `${offset}\n`);
    }
}

try {
    if (process.argv.length !== 3) {
        throw new Error("usage: node consumer.mjs GROUP_DIR");
    }
    await consume(process.argv[2]);
} catch (error) {
    process.stderr.write(`consumer: ${error}\n`);
    process.exitCode = 1;
}
