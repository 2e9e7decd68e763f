# Draws lines of "LABEL<tab>RATIO<tab>TARGET" as bars in SVG, on a logarithmic scale from 1/4 to 32.
function x(ratio) {
    return 270 + 70 * log((ratio < 0.25 ? 0.25 : ratio > 32 ? 32 : ratio) * 4) / log(2)
}

BEGIN { FS = "\t" }

{
    y = 44 + 18 * NR
    left = x($2 < 1 ? $2 : 1)
    right = x($2 < 1 ? 1 : $2)
    bars = bars sprintf("<text x='260' y='%d' text-anchor='end'>%s</text>\n", y + 10, $1)
    bars = bars sprintf("<rect x='%.0f' y='%d' width='%.0f' height='12' fill='%s'/>\n",
        left, y, right - left, $2 >= $3 ? "#2b7bba" : "#d9822b")
    bars = bars sprintf("<path d='M%.0f %d v16' stroke='black' stroke-width='2'/>\n", x($3), y - 2)
    bars = bars sprintf("<text x='%.0f' y='%d'>%.1f×</text>\n", (right > x($3) ? right : x($3)) + 6, y + 10, $2)
}

END {
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='%d'", y + 24
    print " font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>"
    print "<text x='10' y='20' font-size='14'>Times as fast as the peer. A black mark is the aim, and orange misses it.</text>"
    for (ratio = 0.25; ratio <= 32; ratio *= 2) {
        printf "<path d='M%.0f 54 V%d' stroke='%s'/>\n", x(ratio), y + 16, ratio == 1 ? "#555" : "#ddd"
        printf "<text x='%.0f' y='48' text-anchor='middle'>%s×</text>\n", x(ratio), ratio
    }
    print bars "</svg>"
}
