"""The revision and SHA-256 of the weights that padlab's own models start from."""

from padlab.support.hub import Pin

CLIP_NOTICE = (
    "OpenAI's model card for CLIP calls any deployed use out of scope, commercial or not, and "
    "surveillance and facial recognition always so. It asks for testing on the task itself. For "
    "other weights, train with --model dino or --model probe:TIMM_NAME."
)

PINS = {
    "timm/deit_small_patch16_224.fb_in1k": Pin(
        "1e747b4a8d0df2cfbd3c450e8c97685d867448ab0c2ddbfb34b6885f5cb23e5b",
        "91327a9c99f98fe6b524cd4d397b7226b80e1365",
    ),
    "timm/mobilenetv3_large_100.ra_in1k": Pin(
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        "96f46a1c52932f27492dff66c72378eb99b443a7",
    ),
    "timm/mobilenetv3_small_100.lamb_in1k": Pin(
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    ),
    "timm/resnet18.tv_in1k": Pin(
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
        "bbd144b3e5565108aad885f145491d11bc6ce807",
    ),
    "timm/resnet34.tv_in1k": Pin(
        "0bb82595a564991a9d424708b33f5d843f5aaed7f6c0886ff10849ff97022235",
        "1b7b21cca82ff974d341713f777bf740c2db38c4",
    ),
    "timm/swin_tiny_patch4_window7_224.ms_in1k": Pin(
        "fb01861f793143135fa0d6cd97b1631e4b33eaa3ee162bbea9e62de1c76ebac1",
        "4cc3a7275b50b53a7bec45f32c236ebe64227cff",
    ),
    "timm/vit_base_patch16_clip_224.openai": Pin(
        "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f",
        "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d",
    ),
    "timm/vit_base_patch32_clip_224.openai": Pin(
        "e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
        "a6f597a30f7b82c51704746581f9a4e41421e878",
    ),
    "timm/vit_small_patch14_dinov2.lvd142m": Pin(
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        "4610ca143709d58a633b6397a74412c2c3842454",
    ),
}
