package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestDevicesDescribeThemselves(t *testing.T) {
	devices := must(gpucore.Devices())(t)
	equal(t, len(devices), max(1, must(gpucore.DeviceCount())(t)))
	for i, device := range devices {
		info := must(device.Info())(t)
		if info.Index != i || info.Name == "" || info.Memory == 0 || info.SMCount == 0 || info.Architecture < 50 {
			t.Errorf("got %+v", info)
		}
		for _, name := range []string{device.String(), info.UUID} {
			equal(t, must(must(gpucore.FindDevice(name))(t).Info())(t), info)
		}
		equal(t, must(device.Attribute(must(gpucore.FindAttribute("warp_size"))(t)))(t), 32)
	}
	refused(t, errorOf(gpucore.FindAttribute("colour")), gpucore.ErrArgument, "colour")
	refused(t, errorOf(gpucore.FindDevice("toaster")), gpucore.ErrArgument, "toaster")
}

func TestNoVisibleGPUIsACleanResult(t *testing.T) {
	isolated(t, func() {
		ok(t, gpucore.SetSetting("GPUCORE_DEVICE", "0"))
		equal(t, must(gpucore.Devices())(t), []gpucore.Device{})
		refused(t, errorOf(gpucore.Open(gpucore.DefaultDevice)), gpucore.ErrUnavailable, "GPUCORE_DEVICE=cpu")
	}, "CUDA_VISIBLE_DEVICES=-1")
}
