// Usage: go run consumer.go GROUP_DIR
//
// Handles each event of a consumer group, and then commits it. Exits with 0 only at the group's
// `until`; after an error, such as ESHUTDOWN when the daemon stops, run it again.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
)

// Your work goes here. After a crash it may get its last event again.
func handle(line []byte) error {
	_, err := os.Stdout.Write(line)
	return err
}

func consume(group string) error {
	events, err := os.Open(filepath.Join(group, "events"))
	if err != nil {
		return err
	}
	defer events.Close()
	commit, err := os.OpenFile(filepath.Join(group, "commit"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer commit.Close()

	// A Scanner would limit the length of a line, and pass on a partial one before an error.
	lines := bufio.NewReader(events)
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		var event struct{ Offset *uint64 }
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		if err := handle(line); err != nil {
			return err
		}
		if event.Offset == nil { // a snapshot's rows have none
			continue
		}
		if _, err := fmt.Fprintln(commit, *event.Offset); err != nil {
			return err
		}
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: consumer GROUP_DIR")
	}
	if err := consume(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
