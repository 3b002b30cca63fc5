package gpucore

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyLaterLibrariesOfTheSameMajorVersionWillDo(t *testing.T) {
	for loaded, accepted := range map[uint32]bool{10203: true, 10300: true, 10202: false, 20000: false} {
		err := compareVersions(10203, loaded)
		refused := errors.Is(err, ErrUnavailable) && strings.Contains(err.Error(), "1.2.3")
		if accepted && err != nil || !accepted && !refused {
			t.Errorf("version %d: got %v", loaded, err)
		}
	}
	if !strings.HasPrefix(Version(), "1.") {
		t.Errorf("the version is %s", Version())
	}
}
