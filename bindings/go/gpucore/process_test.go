package gpucore_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestBadSettingsAreNamed(t *testing.T) {
	refused(t, gpucore.SetSetting("GPUCORE_COLOUR", "blue"), gpucore.ErrArgument, "GPUCORE_COLOUR")
	err := gpucore.SetSetting("GPUCORE_DEVICE", "toaster")
	if err == nil {
		err = errorOf(gpucore.Open(gpucore.DefaultDevice))
	}
	refused(t, err, gpucore.ErrArgument, "GPUCORE_DEVICE", "toaster")
	ok(t, gpucore.ResetSetting("GPUCORE_DEVICE"))

	override(t, "GPUCORE_DEVICE", "cpu:1")
	equal(t, newRig(t).device.Device, 1)
	equal(t, must(gpucore.CPUDevice.Info())(t).Device, 0)
}

func TestShutdownLeavesNothingAndAllowsARestart(t *testing.T) {
	isolated(t, func() {
		for range 2 {
			gpu := must(gpucore.Open(gpucore.CPUDevice))(t)
			stream := must(gpu.DefaultStream())(t)
			slice := must(gpucore.Upload(stream, ramp[int32](1<<20)))(t)
			called := make(chan error, 1)
			ok(t, stream.AddCallback(func(err error) { called <- err }))
			ok(t, slice.Close())
			ok(t, stream.Close())
			ok(t, gpu.Close())
			ok(t, gpucore.Shutdown(t.Context()))
			equal(t, len(called), 1)
			equal(t, must(gpucore.ReadCPUStats())(t).LiveObjects, 0)
		}
	})
}

func TestDriverFailureIsAnErrorAndTheNextCallWorks(t *testing.T) {
	isolated(t, func() {
		r := newRigOn(t, gpucore.CPUDevice)
		// The core can do without some driver calls, so try each until one matters.
		var err error
		for call := 1; err == nil && call <= 10; call++ {
			override(t, "GPUCORE_CPU_FAIL_CALL", strconv.Itoa(call))
			_, err = r.gpu.FreeMemory()
			equal(t, must(gpucore.ReadCPUStats())(t).InjectedFailures, uint64(call))
		}
		refused(t, err, gpucore.ErrDriver, "GPUCORE_CPU_FAIL_CALL")
		roundTrip(r, 1, 2, 3)
	})
}

func TestExitWithAKernelRunning(t *testing.T) {
	for name, exit := range map[string]struct {
		do     func()
		code   int
		output string
	}{
		"return": {func() {}, 0, "running\nPASS\n"},
		"code":   {func() { os.Exit(3) }, 3, "running\n"},
		"panic":  {func() { go panic("on purpose"); select {} }, 2, "running\npanic: on purpose\n"},
	} {
		t.Run(name, func(t *testing.T) {
			output, code := inChild(t, func() {
				gpu := must(gpucore.Open(gpucore.DefaultDevice))(t)
				stream := must(gpu.DefaultStream())(t)
				kernel := must(must(gpu.CompileFile("testdata/kernels.cu", nil))(t).Kernel("wait_for_gate"))(t)
				gate := must(gpucore.AllocatePinned[int32](gpu, 2, gpucore.Mapped|gpucore.Zeroed))(t)
				ok(t, stream.Launch(kernel, oneThread, gate, int(2e9)))
				ok(t, stream.AddCallback(func(error) {}))
				fmt.Println("running")
				exit.do()
			})
			if code != exit.code || !strings.HasPrefix(output, exit.output) || code == 3 && output != exit.output {
				t.Errorf("exit code %d:\n%s", code, output)
			}
		})
	}
}
