"""Standard image classifiers, of which every layer is trained."""

from dataclasses import replace

from padlab.models.model import FINGER_RECIPE, Model
from padlab.models.timm_backbone import TimmBackbone, one_view, timm_model

MOBILENET = "mobilenetv3_large_100.ra_in1k"
SWIN = "swin_tiny_patch4_window7_224.ms_in1k"
RESNET = "resnet34.tv_in1k"

_FINGER_BASELINES = (
    ("mobilenetv3-large", MOBILENET, "MobileNetV3-Large"),
    ("mobilenetv3-small", "mobilenetv3_small_100.lamb_in1k", "MobileNetV3-Small"),
    ("mobilevit-xs", "mobilevit_xs.cvnets_in1k", "MobileViT-XS"),
    ("mobilevit-xxs", "mobilevit_xxs.cvnets_in1k", "MobileViT-XXS"),
    ("efficientnet-b5", "tf_efficientnet_b5.ra_in1k", "EfficientNet-B5"),
    ("efficientnet-b7", "tf_efficientnet_b7.ra_in1k", "EfficientNet-B7"),
    ("swin-t", SWIN, "Swin-T"),
    ("resnet34", RESNET, "ResNet-34"),
)

MODELS = (
    timm_model("resnet18", "resnet18.tv_in1k", "ResNet18, fine-tuned"),
    timm_model("deit-s", "deit_small_patch16_224.fb_in1k", "DeiT-S, fine-tuned"),
    Model(
        name="vit-tiny",
        summary="ViT-Tiny, trained from random weights",
        licence="no pretrained weights",
        trainer="finetune",
        preparation=one_view,
        build=lambda options: TimmBackbone(
            "vit_tiny_patch16_224", replace(options, pretrained=False)
        ),
    ),
    *(
        replace(timm_model(name, weights, f"{title}, fine-tuned"), recipe=FINGER_RECIPE)
        for name, weights, title in _FINGER_BASELINES
    ),
)
