"""Usage: caller.py FILE [REQUEST]. Makes that call, or one for each line of stdin, and prints the replies."""
import io
import sys

with open(sys.argv[1], "r+b", buffering=0) as file:
    replies = io.BufferedReader(file)
    for request in [sys.argv[2].encode() + b"\n"] if sys.argv[2:] else sys.stdin.buffer:
        file.write(request)
        sys.stdout.buffer.write(replies.readline())
