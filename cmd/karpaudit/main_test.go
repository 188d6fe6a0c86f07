package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awstest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"karpaudit": main})
}

// TestScripts runs the real command against the demo account, served as AWS.
func TestScripts(t *testing.T) {
	world, err := snapshot.Read(audit.Demo().Text)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			server := awstest.Start(world)
			env.Defer(server.Close)
			env.Vars = append(env.Vars, server.Env()...)
			env.Values["aws"] = server
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fault": fault, "private": private},
	})
}

// exits CODE ARGS... runs karpaudit and wants that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("karpaudit", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Check(err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

// fault KIND ACTION [REGION] makes AWS fail.
func fault(ts *testscript.TestScript, _ bool, args []string) {
	ts.Value("aws").(*awstest.Server).Inject(awstest.Fault{Kind: awstest.Kind(args[0]), Action: args[1], Region: strings.Join(args[2:], "")})
}

// private FILE wants a file that only its owner can read.
func private(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if info.Mode().Perm() != ownerOnly {
		ts.Fatalf("mode is %v", info.Mode())
	}
}
