import timm
import torch

from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.runtime.modalities import FACE


def test_clip_with_silu_gives_the_class_token_of_timms_own_network(monkeypatch):
    def create(name, *, pretrained=False, **settings):
        torch.manual_seed(0)
        network = timm.create_model(name, embed_dim=48, depth=6, num_heads=2, **settings)
        for parameter in network.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        return network.eval()

    monkeypatch.setattr("padlab.models.timm_backbone.create_network", create)
    clip = find_model("clip")
    ours, images = clip.build(BuildOptions(clip.prepared(FACE, 32))), torch.rand(2, 3, 32, 32)
    theirs = create("vit_base_patch16_clip_quickgelu_224.openai", img_size=32)
    theirs.blocks = theirs.blocks[:5]
    assert isinstance(ours.network.blocks[0].mlp.act, torch.nn.SiLU)
    expected = theirs.forward_features(ours.normalise(images))[:, 0]
    torch.testing.assert_close(ours(images), expected, atol=1e-4, rtol=1e-4)
