package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRepositoryIsUpToDate(t *testing.T) {
	root, err := findRoot()
	if err == nil {
		err = update(root, true)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestCheckNoticesDriftAndUpdateMendsIt(t *testing.T) {
	root := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	create := func(name string) {
		must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		must(os.WriteFile(filepath.Join(root, name), nil, 0o666))
	}
	mend := func(file string) {
		t.Helper()
		if err := update(root, true); err == nil || !strings.Contains(err.Error(), file) {
			t.Fatalf("the check did not name %s: %v", file, err)
		}
		must(update(root, false))
		must(update(root, true))
	}

	create(packageDir + "/doc.go")
	create("capi/stream.cpp")
	mend("forward_capi.cpp")

	create("core/copy/staging.cpp")
	create("core/copy/staging.hpp")
	mend("forward_copy.cpp")

	create("core/copy/strided/plan.cpp")
	mend("forward_copy.cpp")
	text, err := os.ReadFile(filepath.Join(root, packageDir, "forward_copy.cpp"))
	must(err)
	want := preamble + "#include \"core/copy/staging.cpp\"\n#include \"core/copy/strided/plan.cpp\"\n"
	if string(text) != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}

	create("core/copy/strided/embedded.cpp")
	mend("forward_embedded.cpp")

	must(os.RemoveAll(filepath.Join(root, "core/copy")))
	mend("forward_copy.cpp")
}
